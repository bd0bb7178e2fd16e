# With no selector, an object goes to every cluster.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
  annotations:
    # Each cluster gets its own region filled in.
    federation.kubernetes.io/overrides: |
      [{"clusters": "region", "patch": {"data": {"region": "$(cluster.labels.region)"}}}]
data:
  theme: light
---
apiVersion: v1
kind: Secret
metadata:
  name: eu-payments
  namespace: shop
  annotations:
    federation.alpha.kubernetes.io/cluster-selector: region=eu
stringData:
  key: not-a-real-key
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
  namespace: shop
  annotations:
    # A selector may also be a JSON list of requirements.
    federation.alpha.kubernetes.io/cluster-selector: |
      [{"key": "tier", "operator": "In", "values": ["prod"]}]
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: storefront
                port:
                  number: 80
