apiVersion: v1
kind: Endpoints
metadata:
  name: $(name)
subsets:
  - addresses: [{ip: 192.0.2.1}]
    ports: [{port: 80}]
---
subsets:
  - addresses: [{ip: 192.0.2.2}]
    ports: [{port: 80}]
