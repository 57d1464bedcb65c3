from pacviz.cli import main

main()
