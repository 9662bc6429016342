from distrep.cli.main import main

main(prog_name="distrep")
