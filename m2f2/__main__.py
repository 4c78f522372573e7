from m2f2.cli import main

main()
