"""Programs on devices: choose one, compile, bind arrays, run."""
