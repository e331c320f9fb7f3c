from gazebeam.cli import main

main()
