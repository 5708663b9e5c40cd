---
replicaCount: 1
greeting: Hello
service:
  enabled: true
  type: ClusterIP
