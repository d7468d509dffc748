"""How each kind of project is set up and tested: one module for each ecosystem."""
