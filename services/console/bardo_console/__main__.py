from bardo_console.main import main

main()
