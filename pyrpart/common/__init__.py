"""What every part uses: array types, errors, checks of arguments, and the writing of files."""
