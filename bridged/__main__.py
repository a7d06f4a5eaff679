from bridged.daemon.main import main

main()
