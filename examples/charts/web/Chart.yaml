---
apiVersion: v2
name: web
description: A web server that shows one greeting
version: 1.0.0
appVersion: "1.29"
