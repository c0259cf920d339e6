from keras_pointgraph.cli import main

main()
