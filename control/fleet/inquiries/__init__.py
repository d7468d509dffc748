"""An inquiry's way from its row to its answer: whom it asks, its place in the queue, and its runner."""
