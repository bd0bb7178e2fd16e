image: example.com/operator:1
debug: true
