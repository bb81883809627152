shop:
  target: test
  outputs:
    test:
      type: duckdb
      path: shop.duckdb
      settings: {autoinstall_known_extensions: false}
