"""What stands for the functions of Python and its neighbours. Importing a module here declares its models."""
