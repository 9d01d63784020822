from ragjury._cli import main

main(prog_name="ragjury")
