"""Makes a finished run current, atomically, and tidies up after those that died."""
