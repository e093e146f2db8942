"""From a table to a task: rows, labels, and a target fitted to them if there is none yet."""
