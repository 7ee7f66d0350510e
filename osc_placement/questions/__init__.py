"""Explain, fit and capacity. Each takes a Source and returns frozen values.

They rest on one idea. The service can list the providers that meet one condition at little cost, so
a request is taken apart into such conditions, and put together again here, host by host.
"""
