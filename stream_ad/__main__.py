from stream_ad.cli import main

main()
