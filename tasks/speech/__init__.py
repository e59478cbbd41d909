"""Speech recognition with CTC, with word timestamps."""
