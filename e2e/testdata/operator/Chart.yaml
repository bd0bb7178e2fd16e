apiVersion: v2
name: operator
description: A chart with every kind of part, and no value that adds an annotation.
version: 1.0.0
kubeVersion: ">=1.30.0"
