apiVersion: v2
name: notes
description: A web server with a page from its values, and a token that it makes up once
version: 0.1.0
