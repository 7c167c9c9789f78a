repo:
  namespace: isopleth
  api: v2.0
