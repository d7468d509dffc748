"""The canary: before any agent is paid, find out whether the checks are about the code in their checkout."""
