"""The parts of the Markdown reader: lines into blocks, what a heading or a label means, lists and tables."""
