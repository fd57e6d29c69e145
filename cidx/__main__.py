from cidx.cli.main import main

main()
