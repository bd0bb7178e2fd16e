apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: $(name)
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [$(name).example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
  validations:
    - expression: object.spec.size < 1
---
spec:
  validations:
    - expression: object.spec.size < 2
