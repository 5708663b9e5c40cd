---
- name: Expose the web servers within the cluster
  gantry.deploy.k8s_service:
    namespace: shop
    name: web
    selector:
      app: web
    ports:
      - port: 80
        targetPort: 8080
