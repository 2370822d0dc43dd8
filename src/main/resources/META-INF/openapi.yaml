# The build adds the paths and schemas of the resources in web/.
openapi: 3.1.0
info:
  title: Tidemark
  description: 'All that the commands do. A failure is answered with {"error": "its cause"}.'
security:
  - token: []
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The value of TIDEMARK_TOKEN.
