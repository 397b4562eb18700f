install_data('lib.sh', install_dir: selftests_dir / 'bench')
