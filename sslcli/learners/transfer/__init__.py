"""Methods that borrow the labels of another table: `learn(task, source=..., **settings)`."""
