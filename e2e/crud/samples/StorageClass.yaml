apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: $(name)
provisioner: example.com/$(name)
allowVolumeExpansion: false
---
allowVolumeExpansion: true
