"""Every number that a model quotes, compared with the computed one."""
