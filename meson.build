project('hardshim', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.53',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')

cpu = host_machine.cpu_family() == 'x86' ? 'i386' : host_machine.cpu_family()
if cpu not in ['x86_64', 'i386', 'aarch64']
  error('hardshim has no port to the processor "@0@"; it supports x86-64, i386 and aarch64'.format(cpu))
endif
if cpu != 'i386' and cc.sizeof('long') != 8
  error('hardshim has no port to "@0@" with 32-bit pointers'.format(cpu))
endif
if get_option('command') and cpu == 'i386'
  error('the hardshim command has no port to "@0@"; -Dcommand=false builds the libraries'.format(cpu))
endif
glibc = '2.' + cc.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>')
# On i386 the wrappers need the headers' 64-bit time.
oldest_glibc = cpu == 'i386' ? '2.34' : '2.28'
if glibc.version_compare('<' + oldest_glibc)
  error('hardshim needs glibc @0@ or later on @1@'.format(oldest_glibc, cpu))
endif

add_project_arguments(
  '-D_GNU_SOURCE', '-Wshadow', '-Wformat=2', '-Wvla', '-Wstrict-prototypes',
  cc.get_supported_arguments('-fstack-clash-protection',
                             cpu == 'aarch64' ? '-mbranch-protection=standard' : '-fcf-protection'),
  language: 'c')
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack,-z,separate-code', language: 'c')

source_root = meson.current_source_dir()
build_root = meson.current_build_dir()
# Before 11, gcc takes a nested compound literal for an initializer without field names.
if cc.get_id() == 'gcc' and cc.version().version_compare('< 11')
  add_project_arguments('-Wno-missing-field-initializers', language: 'c')
endif

root_include = include_directories('.')
public_include = include_directories('include')
private_libdir = get_option('libdir') / 'hardshim'

# For all that is installed. glibc warns of a level of fortification that the compiler lacks.
fortify = cc.has_function('__builtin_dynamic_object_size') ? '3' : '2'
hardening = ['-fstack-protector-strong', '-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=' + fortify]
hardening += cc.get_supported_arguments(
  '-ftrivial-auto-var-init=zero', '-fzero-call-used-regs=used-gpr', '-fstrict-flex-arrays=3',
  '-fno-strict-aliasing', '-fno-strict-overflow', '-fno-delete-null-pointer-checks')

# For code that runs inside other programs. Large-file macros would rename the functions we define.
preload_args = hardening + [
  '-U_FILE_OFFSET_BITS', '-U_TIME_BITS',
  '-ftls-model=initial-exec', '-ffunction-sections', '-fasynchronous-unwind-tables',
  '-Wmissing-prototypes', '-Wframe-larger-than=1024',
]
# tmpnam is declared with a pointer in older headers, and we define it with an array.
if glibc.version_compare('< 2.34')
  preload_args += cc.get_supported_arguments('-Wno-array-parameter')
endif
# Outlined atomics would add a constructor, and a copy of each operation, to every library.
preload_args += cpu == 'aarch64' ? ['-mno-outline-atomics'] : ['-fno-plt']
# System calls dwarf this code's own time, and every process maps it.
preload_small = ['optimization=s']
# Never unloaded, so they need none of the start files' destructor code.
preload_link_args = ['-Wl,-z,nodelete', '-nostartfiles', '-Wl,--gc-sections',
                     '-Wl,-T,' + meson.current_source_dir() / 'common/preload/layout.ld']
exports_map = cpu == 'i386' ? 'exports-i386.map' : 'exports.map'

subdir('common')
subdir('libraf')
subdir('libraceguard-lite')
subdir('libmktemp-doctored')
subdir('libtxn')
if get_option('tests')
  subdir('tests')
  if cpu == 'x86_64'
    subdir('bench')
  endif
endif
if get_option('command')
  # The jail's filter is made on the building machine, whose headers must name Linux 5.13's calls.
  jail_has_headers = meson.get_compiler('c', native: true).has_header('linux/landlock.h',
    required: get_option('jail'))
  subdir('hardshim')
  subdir('docs')
endif
