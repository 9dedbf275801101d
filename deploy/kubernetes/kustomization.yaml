# See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - central.yaml
  - shop.yaml
images:
  - { name: firn, newName: registry.example/firn, newTag: your-version }
  - { name: shop, newName: registry.example/shop, newTag: your-version }
