apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: $(name)
addressType: IPv4
endpoints:
  - addresses: [192.0.2.1]
---
endpoints:
  - addresses: [192.0.2.2]
