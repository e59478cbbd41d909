from seqwright.cli import main

main(prog_name="seqwright")
