"""The core's two halves, the scorer and the learner, and the Monitor that joins them."""
