# An inventory of version 1 and its objects, as the task with `prune: shop` stored them. Every later release must prune by it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gantry.inventory.shop
data:
  version: "1"
  objects: |
    {"apiVersion":"v1","kind":"ConfigMap","namespace":"NAMESPACE","name":"web"}
    {"apiVersion":"v1","kind":"ConfigMap","namespace":"NAMESPACE","name":"old"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  annotations:
    gantry.deploy/inventory: NAMESPACE/shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: old
  annotations:
    gantry.deploy/inventory: NAMESPACE/shop
