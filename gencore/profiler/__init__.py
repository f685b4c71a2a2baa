"""Problems from flags and files; every candidate verified, timed and ranked; reports."""
