php:
  extensions: [.php]
  interpreters: ["php*"]
  images: [ctrun/php, "php:8.4-cli"]
  sample: <?php echo 1;
  # Images differ in their php.ini: errors go to stderr once, and the sandbox limits the memory.
  run: [php, -d, display_errors=stderr, -d, log_errors=0, -d, memory_limit=-1, -d, zend.assertions=1,
        "{file}"]
