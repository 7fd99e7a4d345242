from hitchhike.cli import main

main(prog_name="hitchhike")
