from pabehav.cli import main

main(prog_name="pabehav")
