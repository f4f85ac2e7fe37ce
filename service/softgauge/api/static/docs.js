// Start Swagger UI on the API's OpenAPI document, without the validator that it would ask over the internet.

SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null, defaultModelRendering: "model", defaultModelExpandDepth: 2 });
