"""Old functions and classes whose shape has changed, each as a thin call of what replaced it."""
