"""Tasks with checkable answers, and the harnesses in which a model tries them."""
