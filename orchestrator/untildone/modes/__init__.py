"""What differs between kinds of loop. They share the driver, the gate and the journal."""
