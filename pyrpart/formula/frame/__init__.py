"""R's model frame: from a formula's terms to the numbers that a tree is grown on."""
