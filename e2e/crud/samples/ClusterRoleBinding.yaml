apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: $(name)
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $(name)}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: $(name)-one}
---
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: $(name)-two}
